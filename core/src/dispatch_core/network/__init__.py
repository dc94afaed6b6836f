"""The sandbox's network: which hosts a command may reach, and the proxy outside the sandbox that takes it there."""
