# Small, openly licensed encoders that are quick on a CPU. Each is downloaded on first use.
text: sentence-transformers/all-MiniLM-L6-v2
image: facebook/dinov2-small
audio: openai/whisper-base
