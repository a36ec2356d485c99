"""The pack format: manifest, reading, writing, verification and download."""
