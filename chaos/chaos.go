// Package chaos tests a lock under faults, and checks the history of the run.
//
// [Main] is the whole redfence-chaos command. It starts Redis masters and
// client processes, kills, pauses and cuts them off on a schedule drawn from a
// seed, and checks that tokens rose, that no two leases were valid at once,
// that fenced data lost no update, and that the lock recovered.
//
// To test another lock by the same rules, implement [Client] and pass it to
// Main in a program of your own. Runs need Linux or macOS; a saved history can
// be checked anywhere.
package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/chaos/internal/report"
	"github.com/redfence/redfence/chaos/internal/runner"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/history/check"
)

// What a run leaves in its folder.
const (
	historyFile = "history.json"
	reportFile  = "report.html"
)

var exitCodes = map[check.Verdict]int{check.Held: 0, check.Violated: 1, check.Inconclusive: 2}

// Main runs the command with args, which leave out the program's name. Verdicts
// go to stdout, and progress and errors to stderr. It returns the exit code: 0
// if every check held, 1 for a violation, and 2 if the run was inconclusive or
// impossible. When ctx ends it cleans up and checks what was recorded so far.
// End ctx on Ctrl-C, or containers stay behind.
//
// The given locks join "redfence" and "plain" as values of --lock, and the
// first of them is the default.
//
// Clients are copies of the running program, started with the one argument
// "client". The program must pass that to Main too, with the same locks.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer, locks ...Lock) int {
	p := &program{stdout: stdout, stderr: stderr, locks: make(map[string]Lock)}
	locks = slices.Concat(locks, []Lock{{ownLock, openRedfence}, {"plain", openPlain}})
	for _, lock := range slices.Backward(locks) {
		p.locks[lock.Name] = lock
	}
	root := p.command(locks[0].Name)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "redfence-chaos:", err)
		p.verdict = max(p.verdict, check.Inconclusive)
	}
	return exitCodes[p.verdict]
}

type program struct {
	stdout, stderr io.Writer
	locks          map[string]Lock
	out            string
	checkTimeout   time.Duration
	verdict        check.Verdict
}

func (p *program) command(defaultLock string) *cobra.Command {
	var flags runFlags
	root := &cobra.Command{
		Use:   "redfence-chaos",
		Short: "Test a lock under faults, and check the history",
		Long: `Test a lock under faults, and check the history.

Exit code 0: every check held. 1: a violation. 2: inconclusive, or unable to run.`,
		Example:           "  redfence-chaos --seed 7 --duration 30s --out out/7\n  redfence-chaos --lock plain",
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.config(cmd.Flags().Changed, p.locks, p.stderr)
			if err != nil {
				return err
			}
			return p.run(cmd.Context(), config)
		},
	}
	flags.declare(root, defaultLock)
	root.PersistentFlags().StringVar(&p.out, "out", "", "`folder` for history.json and report.html (default for a run: a new temporary one)")
	root.PersistentFlags().DurationVar(&p.checkTimeout, "check-timeout", time.Minute, "longest search for a linearization")
	root.AddCommand(&cobra.Command{
		Use:   "check FILE",
		Short: "Check a saved history; with --out, write its report too",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return p.check(args[0]) },
	}, &cobra.Command{
		Use:    runner.ClientCommand,
		Hidden: true,
		RunE:   func(cmd *cobra.Command, _ []string) error { return runClient(cmd.Context(), p.locks) },
	})
	return root
}

func (p *program) run(ctx context.Context, config runner.Config) (err error) {
	if p.out == "" {
		p.out, err = os.MkdirTemp("", "redfence-chaos-out-")
	} else {
		err = os.MkdirAll(p.out, 0o750)
	}
	if err = cmp.Or(err, p.discard(historyFile, reportFile)); err != nil {
		return err
	}
	if config.ClientLog, err = os.Create(filepath.Join(p.out, "clients.log")); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.ClientLog.Close()) }()
	config.Progress = log.New(p.stderr, "", 0)
	config.Progress.Print(config.Command)

	h, runErr := runner.Run(ctx, config)
	if h == nil {
		return runErr
	}
	saved := filepath.Join(p.out, historyFile)
	if err := save(saved, func(w io.Writer) error { return history.Write(w, h) }); err != nil {
		return errors.Join(runErr, err)
	}
	// The verdict comes from the file, so that anyone can reach it again.
	return errors.Join(runErr, p.check(saved))
}

// discard removes what an earlier command left, which a failure of this one
// would otherwise pass off as its own.
func (p *program) discard(names ...string) error {
	if p.out == "" {
		return nil
	}
	for _, name := range names {
		if err := os.Remove(filepath.Join(p.out, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (p *program) check(path string) error {
	if filepath.Base(path) != reportFile { // given by mistake, it is not to be lost
		if err := p.discard(reportFile); err != nil {
			return err
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	h, err := history.Read(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	results := check.All(h, p.checkTimeout)
	p.verdict = check.Overall(results)
	report.Text(p.stdout, h, results)
	if p.out == "" {
		return nil
	}
	page := filepath.Join(p.out, reportFile)
	if err := save(page, func(w io.Writer) error { return report.HTML(w, h, results) }); err != nil {
		return err
	}
	fmt.Fprintf(p.stdout, "history: %s\nreport:  %s\n", path, page)
	return nil
}

func save(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
