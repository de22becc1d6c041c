"""From pictures to faces, crops and feature vectors."""
