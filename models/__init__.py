"""The shipped networks and fitted parameters. README.md is their model card."""
