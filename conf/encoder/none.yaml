# Classical features alone, which need no download.
text: null
image: null
audio: null
