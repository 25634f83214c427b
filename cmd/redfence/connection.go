package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/redlock"
)

// A connection is the flags that say how to reach the masters.
type connection struct {
	admin.Settings
	masters                mastersFlags
	strictColdStart        bool
	useTLS                 bool
	tlsCA, tlsCert, tlsKey string
	verbose                bool

	flags *pflag.FlagSet
	addrs []string // set by load
}

func newConnection(root *cobra.Command) *connection {
	f := root.PersistentFlags()
	c := &connection{flags: f, Settings: admin.Settings{MaxTTL: time.Minute, NodeTimeout: time.Second}}
	c.masters.define(f, "masters", "`list` of masters: host:port or URLs, separated by commas or spaces")
	f.Var((*duration)(&c.MaxTTL), "max-ttl", "the longest TTL, and how long locking stops if most masters restart at once; the same for every client")
	f.StringVar(&c.Prefix, "prefix", "", "text before every key")
	f.Var((*duration)(&c.NodeTimeout), "node-timeout", "how long a master has to answer")
	f.Float64Var(&c.DriftFactor, "drift-factor", 0.01, "how far the rates of two clocks may differ")
	f.BoolVar(&c.strictColdStart, "strict-cold-start", false, "make even a new group wait one max TTL before its first lock")
	f.BoolVar(&c.TrustPersistence, "trust-persistence", false, "let a master that restarts with its data vote at once; needs appendfsync always")
	f.BoolVar(&c.Format1, "format-1", false, "start a new group in format 1, which clients of release 1 can use too")
	f.BoolVar(&c.useTLS, "tls", false, "use TLS for masters written as host:port; the other --tls flags imply it")
	f.StringVar(&c.tlsCA, "tls-ca", "", "PEM `file` of the authorities to trust, in place of the system's")
	f.StringVar(&c.tlsCert, "tls-cert", "", "PEM `file` of the client's certificate")
	f.StringVar(&c.tlsKey, "tls-key", "", "PEM `file` of that certificate's key")
	f.BoolVarP(&c.verbose, "verbose", "v", false, "log masters that fail, sit out or return")
	for _, name := range []string{"masters-file", "tls-ca", "tls-cert", "tls-key"} {
		_ = root.MarkPersistentFlagFilename(name)
	}
	return c
}

// load completes the flags from the environment, and reads the files they name.
// No variable is a flag's default, since help would then print its password.
func (c *connection) load() (err error) {
	listed := c.masters.given()
	c.flags.VisitAll(func(f *pflag.Flag) {
		variable := "REDFENCE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(variable)
		if value == "" || f.Changed || listed && strings.HasPrefix(f.Name, "masters") {
			return
		}
		if bad := setFromVariable(f.Value, value); bad != nil {
			err = usage("%s is %q: %w", variable, value, bad)
		}
	})
	if err != nil {
		return err
	}
	if !c.masters.given() {
		return usage("no masters: give --masters, --masters-file or REDFENCE_MASTERS; to try things out, redfence dev starts five")
	}
	if c.addrs, err = c.masters.read(); err != nil {
		return err
	}
	if c.TLS, err = c.loadTLS(); err != nil {
		return usage("TLS: %w", err)
	}
	return nil
}

func setFromVariable(flag pflag.Value, text string) error {
	switch word := strings.ToLower(strings.TrimSpace(text)); flag.Type() {
	case "bool":
		if flag.Set(strings.NewReplacer("yes", "1", "on", "1", "no", "0", "off", "0").Replace(word)) != nil {
			return errors.New("write true or false")
		}
	case "float64":
		if flag.Set(word) != nil {
			return errors.New("write a number such as 0.01")
		}
	default:
		return flag.Set(text)
	}
	return nil
}

func (c *connection) loadTLS() (*tls.Config, error) {
	if !c.useTLS && c.tlsCA+c.tlsCert+c.tlsKey == "" {
		return nil, nil
	}
	config := &tls.Config{}
	if c.tlsCA != "" {
		pem, err := os.ReadFile(c.tlsCA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", c.tlsCA)
		}
	}
	if (c.tlsCert == "") != (c.tlsKey == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if c.tlsCert != "" {
		pair, err := tls.LoadX509KeyPair(c.tlsCert, c.tlsKey)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// options returns the client's options, once the flags are loaded.
func (c *connection) options() []redlock.Option {
	opts := []redlock.Option{
		redlock.WithMaxTTL(c.MaxTTL), redlock.WithPrefix(c.Prefix), redlock.WithNodeTimeout(c.NodeTimeout),
		redlock.WithDriftFactor(c.DriftFactor), redlock.WithTLS(c.TLS),
	}
	if c.strictColdStart {
		opts = append(opts, redlock.WithStrictColdStart())
	}
	if c.TrustPersistence {
		opts = append(opts, redlock.WithTrustedPersistence())
	}
	if c.Format1 {
		opts = append(opts, redlock.WithFormat1())
	}
	var log slog.Handler = warnings{}
	if c.verbose {
		log = slog.NewTextHandler(os.Stderr, nil)
	}
	return append(opts, redlock.WithLogger(slog.New(log)))
}

// withClient runs fn with a client. Closing it carries a due rejoin through.
func (c *connection) withClient(fn func(*redlock.Client) error) error {
	if err := c.load(); err != nil {
		return err
	}
	client, err := redlock.Open(c.addrs, c.options()...)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }() // the work is done, and keys expire
	return fn(client)
}

// withGroup is withClient for work that also talks to each master itself.
func (c *connection) withGroup(fn func(*admin.Group, *redlock.Client) error) error {
	return c.withClient(func(client *redlock.Client) error {
		group, err := admin.Open(c.addrs, c.Settings)
		if err != nil {
			return err
		}
		defer group.Close()
		return fn(group, client)
	})
}

// vet returns what a client would have against a list, without contacting it.
func (c *connection) vet(addrs []string, more ...redlock.Option) error {
	client, err := redlock.Open(addrs, append(c.options(), more...)...)
	if err != nil {
		return err
	}
	return client.Close()
}
