"""Drawing results on pictures. It decides nothing."""
