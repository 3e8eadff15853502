complete = None
