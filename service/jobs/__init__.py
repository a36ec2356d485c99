"""Background work. The database holds the jobs; Celery only wakes the workers."""
