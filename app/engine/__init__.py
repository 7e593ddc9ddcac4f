"""The four steps of a trial, on batches: `next_look`, `analyse`, `apply` and `assign`.

The simulator passes hundreds of trials. The service passes one, through `app.engine.single`.
"""
