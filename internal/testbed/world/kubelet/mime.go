package kubelet

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
)

// mimeParts returns the parts of one media type from multipart user data, in
// order. User data that is not MIME is its own single part.
func mimeParts(userData, mediaType string) ([]string, error) {
	message, err := mail.ReadMessage(strings.NewReader(userData))
	if err != nil || message.Header.Get("Content-Type") == "" {
		return []string{userData}, nil //nolint:nilerr // It has no MIME header.
	}
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		return nil, fmt.Errorf("MIME header: %w", err)
	}
	var parts []string
	reader := multipart.NewReader(message.Body, params["boundary"])
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts, nil
		}
		if err != nil {
			return nil, fmt.Errorf("MIME: %w", err)
		}
		body, err := io.ReadAll(part)
		if err != nil {
			return nil, fmt.Errorf("MIME: %w", err)
		}
		if kind, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")); kind == mediaType {
			parts = append(parts, string(body))
		}
	}
}
