package kubelet

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// applyFlags applies a kubelet command line, which wins over its configuration
// file. Flags that do not affect the Node are ignored.
func (s *Settings) applyFlags(line string) error {
	args, err := splitCommand(line, shell)
	if err != nil {
		return fmt.Errorf("kubelet flags: %w", err)
	}
	// The first use of a map flag replaces the file's whole map; later ones add to it.
	kube := map[string]string{"cpu": "0", "memory": "0", "ephemeral-storage": "0"}
	system := map[string]string{}
	eviction := map[string]string{"memory.available": "", "nodefs.available": ""}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if !strings.HasPrefix(name, "-") {
			return fmt.Errorf("the kubelet takes no argument %q", args[i])
		}
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
			value = args[i]
		}
		switch name {
		case "--node-labels":
			s.Labels = overlay(s.Labels, pairs(value, "="))
		case "--register-with-taints":
			s.Taints = parseTaints(value)
		case "--max-pods":
			s.MaxPods, err = strconv.Atoi(value)
		case "--pods-per-core":
			s.PodsPerCore, err = strconv.Atoi(value)
		case "--kube-reserved":
			s.KubeReserved, err = parseResources(overlay(kube, pairs(value, "=")))
		case "--system-reserved":
			s.SystemReserved, err = parseResources(overlay(system, pairs(value, "=")))
		case "--eviction-hard":
			s.EvictionHard = overlay(eviction, pairs(value, "<"))
		}
		if err != nil {
			return fmt.Errorf("kubelet flag %s: %w", name, err)
		}
	}
	return nil
}

// overlay adds to base, which it makes if need be.
func overlay(base, over map[string]string) map[string]string {
	if base == nil {
		return over
	}
	maps.Copy(base, over)
	return base
}

func pairs(list, separator string) map[string]string {
	values := map[string]string{}
	for item := range strings.SplitSeq(list, ",") {
		if item != "" {
			key, value, _ := strings.Cut(item, separator)
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}

func parseTaints(list string) []corev1.Taint {
	var taints []corev1.Taint
	for item := range strings.SplitSeq(list, ",") {
		if item != "" {
			pair, effect, _ := strings.Cut(item, ":")
			key, value, _ := strings.Cut(pair, "=")
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
	return taints
}

// A syntax is a shell's way of quoting.
type syntax struct {
	escape byte
	// doubling says that two quotes inside quotes stand for one.
	doubling bool
}

var (
	shell      = syntax{escape: '\\'}
	powerShell = syntax{escape: '`', doubling: true}
)

// splitCommand splits the first command of a script into words. It expands nothing.
func splitCommand(script string, lang syntax) ([]string, error) {
	var words []string
	var word []byte // nil between words
	var quote byte
	for i := 0; i < len(script); i++ {
		c, rest := script[i], script[i+1:]
		switch {
		case c == lang.escape && quote != '\'' && rest != "":
			if i++; rest[0] != '\n' {
				word = append(word, rest[0])
			}
		case quote != 0 && c == quote && lang.doubling && strings.HasPrefix(rest, string(quote)):
			word = append(word, c)
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote, word = c, append([]byte{}, word...)
		case strings.IndexByte("\n;&|", c) >= 0 || c == '#' && word == nil:
			i = len(script)
		case c != ' ' && c != '\t' && c != '\r':
			word = append(word, c)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}
