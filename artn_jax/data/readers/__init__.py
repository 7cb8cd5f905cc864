"""From users' files to examples: tables, matrices, and folders and lists of images."""
