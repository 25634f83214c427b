package container

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/ory/dockertest/v3/docker"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

const pullSilence = 20 * time.Second

func (e *Engine) findImage(ctx context.Context, image Image) error {
	var pullErr error
	if image.Name != "" {
		if pullErr = e.pull(ctx, image.Name); pullErr == nil {
			e.image = image.Name
			return nil
		}
		pullErr = fmt.Errorf("pulling %s: %w", image.Name, pullErr)
	}
	if !image.Local || ctx.Err() != nil {
		return errors.Join(pullErr, ctx.Err())
	}
	if err := e.importLocal(image.Programs); err != nil {
		return errors.Join(pullErr, fmt.Errorf("making an image from the local redis-server: %w", err))
	}
	return nil
}

func (e *Engine) pull(ctx context.Context, name string) error {
	if _, err := e.pool.Client.InspectImage(name); err == nil {
		return nil
	}
	if _, tag := docker.ParseRepositoryTag(name); tag == "" && !strings.Contains(name, "@") {
		name += ":latest" // or the engine pulls every tag
	}
	options := docker.PullImageOptions{Repository: name, Context: ctx, OutputStream: io.Discard, InactivityTimeout: pullSilence}
	return e.pool.Client.PullImage(options, docker.AuthConfiguration{})
}

// importLocal takes no context: an import that is cut short may still leave
// an image, which nobody would remove.
func (e *Engine) importLocal(more []string) error {
	root, err := localRoot(more)
	if err != nil {
		return err
	}
	options := docker.ImportImageOptions{Repository: e.name, Tag: "local", Source: "-", InputStream: root, OutputStream: io.Discard}
	if err := e.pool.Client.ImportImage(options); err != nil {
		return err
	}
	e.image, e.imported = e.name+":local", true
	return nil
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// localRoot returns a tar of redis-server, of redis-cli if there is one, of
// more programs, and of their libraries.
func localRoot(more []string) (io.Reader, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("a container cannot run a program for %s", runtime.GOOS)
	}
	server, err := testbed.FindBinary()
	if err != nil {
		return nil, err
	}
	programs := map[string]string{"redis-server": server}
	if cli, err := exec.LookPath("redis-cli"); err == nil {
		programs["redis-cli"] = cli
	}
	for _, name := range more {
		if programs[name], err = exec.LookPath(name); err != nil {
			return nil, err
		}
	}
	files := make(map[string]string) // from the path in the image to the one here
	for name, path := range programs {
		files["/usr/local/bin/"+name] = path
		libraries, err := exec.Command("ldd", path).Output()
		if err != nil {
			return nil, fmt.Errorf("ldd %s: %w", path, err)
		}
		for _, match := range libraryPath.FindAllStringSubmatch(string(libraries), -1) {
			files[match[1]] = match[1]
		}
	}

	var root bytes.Buffer
	archive := tar.NewWriter(&root)
	for name, path := range files {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(data)), ModTime: time.Now()}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(data); err != nil {
			return nil, err
		}
	}
	return &root, archive.Close()
}
