"""One module for each verb. Each parses its arguments, calls the application and prints."""
