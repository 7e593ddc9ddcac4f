"""The Celery app, its schedule, and which handler runs each kind of job."""
