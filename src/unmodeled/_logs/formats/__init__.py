"""Files that are not plain tables of text. Each becomes the `Table` that a text file would."""
