"""Runs small programs with PyTorch and Lightning, and compares what they did with the findings.

Each row's one feature is its number, so a hook on the first layer sees which rows a network gets.
"""

from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from torch import nn

import leakguard
from leakguard import rules

PRELUDE = """
import numpy as np, torch
from sklearn.model_selection import KFold, train_test_split
from torch import nn
from torch.utils.data import *
X, y = torch.tensor(np.load("x.npy")), torch.tensor(np.load("y.npy"))
data = TensorDataset(X, y)
seeded = lambda seed: torch.Generator().manual_seed(seed)
"""
LOOP = """
net = nn.Sequential(nn.Linear(1, 1), nn.Dropout(0.5))
for a, b in train:
    nn.functional.mse_loss(net(a), b).backward()
{mode}
with torch.no_grad():
    for a, b in held:
        print(nn.functional.mse_loss(net(a), b))
"""
LOADERS = "train, held = DataLoader(a, 32), DataLoader(b, 32)"
OWN = """
class Rows(Dataset):
    def __init__(self, part):
        self.x, self.y = (X[:150], y[:150]) if part == "train" else (X[{start}:], y[{start}:])
    def __len__(self):
        return len(self.x)
    def __getitem__(self, i):
        return self.x[i], self.y[i]
a, b = Rows("train"), Rows("test")
"""
SIDES = {
    "one_split": "a, b = random_split(data, [150, 50])",
    "three_parts": "a, _, b = random_split(data, [0.6, 0.2, 0.2])",
    "two_splits": "a, b = random_split(data, [150, 50])[0], random_split(data, [150, 50])[1]",
    "one_seed": "a, b = (random_split(data, [150, 50], seeded(1))[i] for i in (0, 1))",
    "two_seeds": "a, b = (random_split(data, [150, 50], seeded(i))[i] for i in (0, 1))",
    "one_generator": "g = seeded(1); a, b = (random_split(data, [150, 50], g)[i] for i in (0, 1))",
    "unseeded_generators": """
a, b = (random_split(data, [150, 50], torch.Generator())[i] for i in (0, 1))""",
    "seeded_once": """
torch.manual_seed(1)
a, b = (random_split(data, [150, 50])[i] for i in (0, 1))""",
    "seeded_each_time": """
def sides():
    torch.manual_seed(1)
    return random_split(data, [150, 50])
a, b = sides()[0], sides()[1]""",
    "underlying_data_set": "a, b = random_split(data, [150, 50]); a = a.dataset",
    "indices_of_a_side": "a, b = random_split(data, [150, 50]); b = Subset(data, b.indices)",
    "ranges": "a, b = Subset(data, range(150)), Subset(data, range(150, 200))",
    "overlapping_ranges": "a, b = Subset(data, range(170)), Subset(data, range(150, 200))",
    "positions": "a, b = (Subset(data, p) for p in train_test_split(range(len(data))))",
    "permutation": """
p = torch.randperm(len(data))
a, b = Subset(data, p[:150]), Subset(data, p[150:])""",
    "joined_again": "a, b = random_split(data, [150, 50]); a = ConcatDataset([a, b])",
    "added_again": "a, b = random_split(data, [150, 50]); a = a + b",
    "own_class": OWN.format(start=150),
    "own_class_overlaps": OWN.format(start=100),
}
SAMPLERS = {
    "samplers": "DataLoader(data, 32, False, SubsetRandomSampler(a))",
    "no_sampler": "DataLoader(data, 32)",
    "sampler_of_all_rows": "DataLoader(data, 32, sampler=RandomSampler(data))",
}
MODES = {
    "none": "",
    "eval": "net.eval()",
    "train_false": "net.train(False)",
    "back_to_training": "net.eval().train()",
    "layer_alone": "net[1].eval()",
    "copy_in_eval": "import copy; copy.deepcopy(net).eval()",
    "saved_in_eval": """
torch.save(net.eval(), "net.pt")
net = torch.load("net.pt", weights_only=False)""",
    "weights_of_eval": """
torch.save(net.eval().state_dict(), "net.pt")
net = nn.Sequential(nn.Linear(1, 1), nn.Dropout(0.5))
net.load_state_dict(torch.load("net.pt"))""",
}

LIGHTNING = """
import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint
class Net(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(1, 1), nn.Dropout(0.5))
    def forward(self, a):
        return self.layers(a)
    def training_step(self, batch):
        return nn.functional.mse_loss(self(batch[0]), batch[1])
    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch))
    def test_step(self, batch):
        self.log("test_loss", self.training_step(batch))
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)
class Rows(L.LightningDataModule):
    def setup(self, stage):
        if {when}:
            self.a, self.b = random_split(data, [150, 50], {generator})
    def train_dataloader(self):
        return DataLoader(self.a, 50)
    def val_dataloader(self):
        return DataLoader(self.b, 50)
    def test_dataloader(self):
        return DataLoader(self.b, 50)
net, rows, saver = Net(), Rows(), ModelCheckpoint(monitor="val_loss", save_last=True)
trainer = L.Trainer(max_epochs=1, callbacks=[saver], logger=False, enable_progress_bar=False)
trainer.fit(net, rows)
{end}
"""
SETUPS = {
    "each_stage": ("True", "torch.default_generator"),
    "each_stage_without_generator": ("True", ""),
    "each_stage_seeded": ("True", "seeded(1)"),
    "only_to_fit": ('stage == "fit"', ""),
    "only_once": ('not hasattr(self, "a")', ""),
}
ENDINGS = {
    "model": "trainer.test(net, rows)",
    "no_model": "trainer.test(datamodule=rows)",
    "best": 'trainer.test(net, rows, "best")',
    "last": 'trainer.validate(net, rows, ckpt_path="last")',
    "loaded": "trainer.test(Net.load_from_checkpoint(saver.best_model_path), rows)",
    "by_hand": """
with torch.no_grad():
    for a, b in rows.test_dataloader():
        print(nn.functional.mse_loss(net(a), b))""",
}


@dataclass
class Watched:
    trained: set = field(default_factory=set)
    scored: set = field(default_factory=set)
    dropped_while_scoring: bool = False
    loaded_best: bool = False

    def see(self, module, inputs):
        scoring = not torch.is_grad_enabled()
        if isinstance(module, nn.Linear):
            (self.scored if scoring else self.trained).update(inputs[0].flatten().tolist())
        if isinstance(module, nn.Dropout) and scoring:
            self.dropped_while_scoring |= module.training

    def codes(self):
        assert self.trained and self.scored
        if self.trained & self.scored:
            return {"LG204"}
        faults = {"LG206": self.loaded_best, "LG405": self.dropped_while_scoring}
        return {code for code, happened in faults.items() if happened}


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("x.npy", "y.npy"):
        np.save(name, np.arange(200, dtype="float32").reshape(-1, 1))
    watched, load = Watched(), torch.load

    def watched_load(file, *args, **kwargs):
        watched.loaded_best |= "epoch=" in str(getattr(file, "path", file))
        return load(file, *args, **kwargs)

    def compare(*parts):
        program = "\n".join((PRELUDE, *parts))
        (tmp_path / "main.py").write_text(program)
        found = leakguard.check(tmp_path / "main.py", extend_select=["LG003"], cache=False)
        torch.manual_seed(0)
        with nn.modules.module.register_module_forward_pre_hook(watched.see):
            exec(program, {"__name__": "__main__"})
        assert {finding.code for finding in found} == watched.codes()

    monkeypatch.setattr(torch, "load", watched_load)
    return compare


@pytest.mark.parametrize("name", SIDES)
def test_rows_of_each_side(compare, name):
    compare(SIDES[name], LOADERS, LOOP.format(mode="net.eval()"))


@pytest.mark.parametrize("name", SAMPLERS)
def test_rows_of_a_sampler(compare, name):
    compare(
        "a, b = train_test_split(np.arange(len(data)))",
        f"train, held = {SAMPLERS[name]}, DataLoader(data, sampler=SubsetRandomSampler(b))",
        LOOP.format(mode="net.eval()"),
    )


@pytest.mark.parametrize("name", MODES)
def test_mode_while_scoring(compare, name):
    compare(SIDES["one_split"], LOADERS, LOOP.format(mode=MODES[name]))


@pytest.mark.parametrize("name", SETUPS)
def test_rows_of_a_data_module(compare, name):
    when, generator = SETUPS[name]
    compare(LIGHTNING.format(when=when, generator=generator, end=ENDINGS["model"]))


@pytest.mark.parametrize("name", ENDINGS)
def test_weights_that_lightning_scores(compare, name):
    compare(LIGHTNING.format(when="True", generator="seeded(1)", end=ENDINGS[name]))


@pytest.mark.parametrize("kind", ["bad", "good"])
def test_the_example_of_lg405_runs(kind):
    X, y = make_classification(random_state=0)
    names = {"X": X, "y": y, "torch": torch, "nn": nn, "train_test_split": train_test_split}
    exec(getattr(rules.load("LG405"), kind), names)
    assert names["net"].training is (kind == "bad")
