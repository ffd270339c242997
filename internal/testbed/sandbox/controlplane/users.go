package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// A User is an identity. It has the rights that RBAC objects grant it.
type User struct {
	Name   string
	Groups []string
}

// Admin has every right.
var Admin = User{Name: "admin", Groups: []string{"system:masters"}}

// ServiceAccount returns the identity of a service account, which need not exist.
func ServiceAccount(namespace, name string) User {
	return User{
		Name:   "system:serviceaccount:" + namespace + ":" + name,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace},
	}
}

// ConfigFor returns a client configuration for a user, with no rate limit.
func (cp *ControlPlane) ConfigFor(user User) (*rest.Config, error) {
	cert, key, err := cp.ca.issue(user)
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host:            loopbackURL("https", cp.apiPort),
		TLSClientConfig: rest.TLSClientConfig{CAData: cp.ca.pem, CertData: cert, KeyData: key},
		QPS:             -1,
	}, nil
}

// KubeconfigFor writes a kubeconfig for a user and returns its path.
func (cp *ControlPlane) KubeconfigFor(user User) (string, error) {
	config, err := cp.ConfigFor(user)
	if err != nil {
		return "", err
	}
	// Escaping keeps out the colon, which separates the paths in KUBECONFIG.
	path := cp.path("user-" + url.QueryEscape(user.Name) + ".kubeconfig")
	return path, writeKubeconfig(path, config)
}

func writeKubeconfig(path string, c *rest.Config) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Host, CertificateAuthorityData: c.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: c.CertData, ClientKeyData: c.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

// An authority signs the certificates of one control plane.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	pem  []byte
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "dovetail-sandbox"}, key)
	if err != nil {
		return nil, err
	}
	return &authority{cert: cert, key: key, pem: encodeCertificate(cert.Raw)}, nil
}

// issue returns a certificate and key, in PEM, for a client or a loopback server.
func (a *authority) issue(user User) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: user.Name, Organization: user.Groups},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   a.cert.NotBefore.Add(-time.Minute),
		NotAfter:    a.cert.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}, a.cert, key.Public(), a.key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return encodeCertificate(der), keyPEM, err
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der})
}
