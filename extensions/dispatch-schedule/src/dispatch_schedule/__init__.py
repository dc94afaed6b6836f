"""A daily `dispatch clean --remove`, through cron or launchd."""
