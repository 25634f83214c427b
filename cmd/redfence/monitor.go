package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/redfence/redfence/cmd/redfence/internal/doctor"
	"github.com/redfence/redfence/cmd/redfence/internal/monitor"
)

// requestPatience bounds each step of a request, so that idle connections cannot pile up.
const requestPatience = 30 * time.Second

func newMonitor(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "monitor",
		Short: "Stay on as a client, and serve /metrics and /ready",
		Long: `Stay on as a client, so that a restarted master catches up even where the only
users are cron jobs. Serve Prometheus metrics at /metrics. /ready answers 200
while every master votes, and otherwise 503. No request changes anything.

Give it the flags that the clients have. It takes a lock of its own once a
second, and so starts a new group, as any client does.`,
		Example: `  redfence monitor
  redfence monitor --listen 0.0.0.0:9479    # for other machines too`,
		Args: cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:9479", "`address` to serve on; a port alone means loopback")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		addr, err := listenAddr(*listen)
		if err != nil {
			return err
		}
		if err := c.load(); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		m, err := monitor.Open(c.addrs, doctor.Settings{Settings: c.Settings, StrictColdStart: c.strictColdStart}, c.options())
		if err != nil {
			return err
		}
		defer m.Close()
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return err
		}
		say("serving http://%s/metrics and /ready", listener.Addr())
		return serve(ctx, listener, m)
	})
	return cmd
}

func listenAddr(text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return "", usage("--listen takes a port, or host:port, such as 9479 or 0.0.0.0:9479")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func serve(ctx context.Context, listener net.Listener, m *monitor.Monitor) error {
	server := &http.Server{Handler: m.Handler(), ReadTimeout: requestPatience, WriteTimeout: requestPatience}
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error { return server.Serve(listener) })
	work.Go(func() error {
		m.Watch(ctx)
		return server.Close()
	})
	if err := work.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
