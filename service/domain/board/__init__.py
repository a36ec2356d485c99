"""From scored submissions to a leaderboard, its analyses and its exports."""
