"""What is kept on disk: people, visits, exports and backups. It holds bytes, and needs no model."""
