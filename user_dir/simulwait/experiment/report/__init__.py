"""Results as JSON, Markdown, a picture and one HTML page."""
