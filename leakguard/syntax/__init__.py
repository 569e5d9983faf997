"""From files on disk to the small tree that the interpreter walks."""
