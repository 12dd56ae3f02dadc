"""What Settings does with projects, chat accounts and pairing. Its routes are in `claw.web.routes.setup`."""
