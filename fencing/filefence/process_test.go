//go:build unix

package filefence_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

const writerVariable = "FILEFENCE_TEST_WRITER"

func TestMain(m *testing.M) {
	if path := os.Getenv(writerVariable); path != "" {
		token, err := fencing.ParseToken(os.Args[1])
		for ; err == nil; token++ {
			if err = filefence.WriteFile(context.Background(), path, token, page(token), 0o600); err == nil {
				_, err = fmt.Println(token)
			}
		}
		log.Fatal(err)
	}
	m.Run()
}

func page(token fencing.Token) []byte { return []byte(strings.Repeat(token.String()+"\n", 20_000)) }

// A writer is a process that writes with ever higher tokens, and prints each
// one once its write has returned.
type writer struct {
	cmd  *exec.Cmd
	acks *bufio.Scanner
}

func startWriter(t *testing.T, path string, first fencing.Token) writer {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, first.String())
	cmd.Env = append(os.Environ(), writerVariable+"="+path)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, testbed.ChildAttr()
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	w := writer{cmd, bufio.NewScanner(out)}
	t.Cleanup(func() { w.kill() })
	if !w.acks.Scan() {
		t.Fatal("the writer died before its first write")
	}
	return w
}

// kill returns the last token that the writer printed.
func (w writer) kill() fencing.Token {
	_ = w.cmd.Process.Kill()
	last := w.acks.Text()
	for w.acks.Scan() {
		last = w.acks.Text()
	}
	_ = w.cmd.Wait()
	token, _ := fencing.ParseToken(last)
	return token
}

func TestKillAtAnyPoint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "data")
	random := rand.New(rand.NewPCG(1, 2))
	var kills, withTemp, betweenRenames int
	for fence := fencing.Token(1); kills < 50 || withTemp < 5 || betweenRenames < 5; kills++ {
		if kills == 1000 {
			t.Fatalf("too few kills fell inside a write: %d left a temporary file, %d fell between the renames", withTemp, betweenRenames)
		}
		w := startWriter(t, path, fence+1)
		time.Sleep(time.Duration(random.Int64N(int64(5 * time.Millisecond))))
		acked := w.kill()

		data := contents(t, path)
		line, _, _ := strings.Cut(data, "\n")
		written, err := fencing.ParseToken(line)
		if err != nil || data != string(page(written)) {
			t.Fatalf("the file is torn: %d bytes that start %.40q", len(data), data)
		}
		_, err = filefence.ReadFile(t.Context(), path, 1)
		stale, ok := errors.AsType[*fencing.StaleError](err)
		if !ok {
			t.Fatalf("token 1 got %v", err)
		}
		if fence = stale.Highest; written < acked || fence < written {
			t.Fatalf("token %d was acknowledged, the file is from %d, and the fence is at %d", acked, written, fence)
		}

		entries, err := os.ReadDir(dir)
		must(t, err)
		if len(entries) > 4 {
			t.Fatalf("files pile up: %v", entries)
		}
		withTemp += len(entries) - 3
		if fence > written {
			betweenRenames++
		}
	}
	t.Logf("%d kills: %d left a temporary file, %d fell between the renames", kills, withTemp, betweenRenames)
}

func TestStoppedHolderBlocksOthersUntilTheirDeadline(t *testing.T) {
	t.Parallel()
	r := file(t, t.TempDir(), "data")
	w := startWriter(t, r.Name, 2)
	for range 1000 {
		must(t, testbed.Freeze(w.cmd.Process))
		awaitStop(t, w.cmd.Process.Pid)
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := filefence.ReadFile(ctx, r.Name, 1)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			w.kill()
			r.Accepts(1<<40, "the turn died with its holder")
			return
		}
		if !errors.Is(err, fencing.ErrStale) {
			t.Fatal(err)
		}
		// It was stopped between two calls.
		must(t, testbed.Thaw(w.cmd.Process))
		w.acks.Scan()
		time.Sleep(time.Millisecond)
	}
	t.Fatal("a stopped writer never kept anyone out")
}

func awaitStop(t *testing.T, pid int) {
	t.Helper()
	var status syscall.WaitStatus
	err := error(syscall.EINTR)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
	}
	if err != nil || status.Exited() {
		t.Fatalf("the writer did not stop: status %v, %v", status, err)
	}
}
