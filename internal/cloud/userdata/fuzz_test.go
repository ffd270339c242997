package userdata_test

import (
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/userdata"
)

// Whatever a class's userData holds, it is refused or the node still gets the generated settings.
func FuzzRender(f *testing.F) {
	const archive = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\n"
	for _, seed := range []string{
		"", "#!/bin/bash\necho hello\n", "\ufeff#cloud-config\r\nruncmd: [ls]\r\n", "echo one\n--//\necho two\n--=part-0=--\n",
		"apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n",
		archive + "Content-Type: text/x-shellscript\n\necho hello\n--B--\n",
		archive + "Content-Type: text/x-shellscript\n\nno end",
		archive + "--//--: a header that looks like the end\n\necho hello\n--B--\n",
		"[settings.kubernetes]\nmax-pods = 3\ncluster-name = 'other'\n[settings.kubernetes.node-labels]\nteam = 'b'\n", "settings = 1",
		"settings = {kubernetes = {when = 1979-05-27T07:32:00Z, ratio = nan, list = [{a = 1}, 2]}}",
		"<powershell>\nWrite-Host hi\n</powershell>\n<persist>true</persist>", "<powershell>open",
		"<powershell><powershell>nested</powershell>", "<power<powershell></powershell>shell>",
	} {
		f.Add(seed)
	}
	checks := map[awsv1.Family]func(t *testing.T, got, plain string){
		awsv1.FamilyAL2023: checkArchive, awsv1.FamilyAL2: checkArchive, awsv1.FamilyBottlerocket: checkTOML, awsv1.FamilyWindows2022: checkPowerShell,
	}
	plain := map[awsv1.Family]string{}
	for family := range checks {
		plain[family], _ = userdata.Render(node(family, "")) // an error leaves "", which fails every check
	}
	f.Fuzz(func(t *testing.T, custom string) {
		for family, check := range checks {
			got, err := userdata.Render(node(family, custom))
			if err != nil {
				if !strings.Contains(err.Error(), "spec.userData") {
					t.Errorf("%s: the error does not name the field: %v", family, err)
				}
				continue
			}
			if again, _ := userdata.Render(node(family, custom)); again != got || len(got) > userdata.MaxBytes {
				t.Errorf("%s: want the same text twice, within EC2's limit:\n%s\n%s", family, got, again)
			}
			check(t, got, plain[family])
		}
	})
}

func checkArchive(t *testing.T, got, plain string) {
	t.Helper()
	same(t, lastPart(t, got), lastPart(t, plain))
	// Python's parser, unlike Go's, also sees a boundary among a part's headers.
	boundary, _ := openArchive(t, got)
	if ends := strings.Count(got, "\n--"+boundary+"--"); ends != 1 {
		t.Errorf("the archive ends %d times:\n%s", ends, got)
	}
}

func openArchive(t *testing.T, text string) (boundary string, body io.Reader) {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		t.Fatal(err)
	}
	return params["boundary"], message.Body
}

func lastPart(t *testing.T, text string) (last string) {
	t.Helper()
	boundary, body := openArchive(t, text)
	for reader := multipart.NewReader(body, boundary); ; {
		part, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the archive was cut short.
			return last
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		last = part.Header.Get("Content-Type") + "\n" + string(content)
	}
}

func checkTOML(t *testing.T, got, plain string) {
	t.Helper()
	var all, generated map[string]any
	for text, into := range map[*string]*map[string]any{&got: &all, &plain: &generated} {
		if err := toml.Unmarshal([]byte(*text), into); err != nil || len(*into) == 0 {
			t.Fatalf("%v in:\n%s", err, *text)
		}
	}
	checkTable(t, all, generated)
}

// checkTable wants every generated setting in all.
func checkTable(t *testing.T, all, generated map[string]any) {
	t.Helper()
	for key, want := range generated {
		if table, ok := want.(map[string]any); ok {
			inner, _ := all[key].(map[string]any)
			checkTable(t, inner, table)
		} else {
			same(t, all[key], want)
		}
	}
}

func checkPowerShell(t *testing.T, got, plain string) {
	t.Helper()
	join, ok := strings.CutPrefix(plain, "<powershell>")
	if !ok || !strings.HasPrefix(got, "<powershell>") || strings.Count(got, "</powershell>") != 1 || !strings.Contains(got, join) {
		t.Errorf("want one powershell block that ends by joining the cluster:\n%s", got)
	}
}
