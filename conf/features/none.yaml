# Numbers pass through untouched; only what the model cannot take is encoded or filled.
{}
