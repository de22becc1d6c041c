"""From a face to vectors: the table of feature models, their networks, virtual samples and downloads."""
