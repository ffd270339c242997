package controller

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
)

// OpenLog returns the JSON log that the options describe, and points the
// process's Kubernetes libraries at it. Its files stay open until exit.
func OpenLog(o *options.Options, stdout, stderr io.Writer) (*slog.Logger, error) {
	var level slog.Level
	errs := []error{level.UnmarshalText([]byte(o.LogLevel))}
	var outputs []io.Writer
	for path := range strings.SplitSeq(o.LogOutputPaths, ",") {
		switch path = strings.TrimSpace(path); path {
		case "stdout":
			outputs = append(outputs, stdout)
		case "stderr":
			outputs = append(outputs, stderr)
		default:
			file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
			outputs, errs = append(outputs, file), append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("--log-output-paths (LOG_OUTPUT_PATHS): %w", err)
	}
	log := slog.New(slog.NewJSONHandler(io.MultiWriter(outputs...), &slog.HandlerOptions{Level: level, ReplaceAttr: renameMessage}))
	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)
	return log, nil
}

// renameMessage gives the text the key that it has in Karpenter's logs.
func renameMessage(groups []string, a slog.Attr) slog.Attr {
	if len(groups) == 0 && a.Key == slog.MessageKey {
		a.Key = "message"
	}
	return a
}
