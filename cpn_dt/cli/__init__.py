"""The `cpn-dt` command."""
