"""Generation of exercise versions and their solutions."""
