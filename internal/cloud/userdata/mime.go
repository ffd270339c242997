package userdata

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
)

const (
	typeShell       = `text/x-shellscript; charset="us-ascii"`
	typeCloudConfig = `text/cloud-config; charset="us-ascii"`
	typeNodeConfig  = "application/node.eks.aws"
)

type part struct {
	header textproto.MIMEHeader
	body   string
}

func newPart(contentType, body string) part {
	return part{header: textproto.MIMEHeader{"Content-Type": {contentType}}, body: body}
}

// userParts splits the class's user data into parts. bareType gives the content
// type of text that declares none.
func userParts(text string, bareType func(string) string) ([]part, error) {
	text = strings.TrimLeft(text, "\n")
	trimmed := strings.TrimSpace(text)
	switch lower := strings.ToLower(trimmed); {
	case trimmed == "":
		return nil, nil
	case strings.HasPrefix(lower, "mime-version:"), strings.HasPrefix(lower, "content-type:"):
		parts, err := splitArchive(trimmed + "\n")
		if err != nil {
			return nil, fmt.Errorf("spec.userData is not valid multipart MIME: %w", err)
		}
		return parts, nil
	case strings.HasPrefix(trimmed, "#cloud-config"):
		return []part{newPart(typeCloudConfig, text)}, nil
	case strings.HasPrefix(trimmed, "#!"):
		return []part{newPart(typeShell, text)}, nil
	default:
		return []part{newPart(bareType(text), text)}, nil
	}
}

func splitArchive(text string) ([]part, error) {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	mediaType, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		return nil, fmt.Errorf("its Content-Type: %w", err)
	}
	if !strings.HasPrefix(mediaType, "multipart/") {
		return nil, fmt.Errorf("its Content-Type is %s, not multipart/mixed", mediaType)
	}
	var parts []part
	reader := multipart.NewReader(message.Body, params["boundary"])
	for {
		// Raw parts keep their transfer encoding together with its header.
		p, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the archive was cut short.
			return parts, nil
		}
		var body []byte
		if err == nil {
			body, err = io.ReadAll(p)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("it must end with the line --%s--", params["boundary"])
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part{header: p.Header, body: string(body)})
	}
}

// archive joins parts. It does not use multipart.Writer, whose carriage returns
// would reach the shell.
func archive(parts []part) string {
	boundary := "//"
	for i := 0; slices.ContainsFunc(parts, func(p part) bool { return strings.Contains(p.body, "--"+boundary) }); i++ {
		boundary = fmt.Sprintf("=part-%d=", i)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%q\n", boundary)
	for _, p := range parts {
		fmt.Fprintf(&b, "\n--%s\n", boundary)
		for _, key := range slices.Sorted(maps.Keys(p.header)) {
			for _, value := range p.header[key] {
				fmt.Fprintf(&b, "%s: %s\n", key, value)
			}
		}
		b.WriteString("\n" + p.body)
	}
	fmt.Fprintf(&b, "\n--%s--\n", boundary)
	return b.String()
}
