"""Put the vectors that the text studies use into forms that `--words` reads.

Run: python scripts/export_words.py {wordllama,wordpiece,navec} FOLDER
wordllama needs the `peers` group, and navec the natasha package.
"""

import argparse
import importlib.util
import shutil
from pathlib import Path


def package_file(package: str, pattern: str) -> Path:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f"install {package} first")
    return next(Path(spec.origin).parent.glob(pattern))


def wordllama(folder: Path) -> None:
    """WordLlama's trained table (MIT), with Llama 2's BPE tokenizer."""
    shutil.copy(package_file("wordllama", "weights/*.safetensors"), folder / "model.safetensors")
    shutil.copy(package_file("wordllama", "tokenizers/*.json"), folder / "tokenizer.json")


def wordpiece(folder: Path) -> None:
    """For timing only: a table shaped like model2vec's potion-base-8M, with BERT's tokenizer."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file, save_file

    model = "sentence-transformers/all-MiniLM-L6-v2"
    tensors = load_file(hf_hub_download(model, "model.safetensors"))
    table = tensors["embeddings.word_embeddings.weight"][:, :256].copy()
    save_file({"embeddings": table}, folder / "model.safetensors")
    shutil.copy(hf_hub_download(model, "tokenizer.json"), folder / "tokenizer.json")


def navec(folder: Path) -> None:
    """The Natasha project's Russian news vectors (MIT), in word2vec's binary form."""
    from navec import Navec

    model = Navec.load(package_file("natasha", "data/emb/navec*.tar"))
    vectors = model.pq.unpack().astype("<f4")
    with (folder / "navec.bin").open("wb") as file:
        file.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(model.vocab.words, vectors, strict=True):
            file.write(word.encode() + b" " + vector.tobytes() + b"\n")


if __name__ == "__main__":
    exports = {export.__name__: export for export in (wordllama, wordpiece, navec)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=exports)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    exports[given.name](given.folder)
