package runner

import "os/exec"

// become has to wait for the command, which is in the outer runner's job object as we are.
func become(cmd *exec.Cmd) (int, error) {
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}
