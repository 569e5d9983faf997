from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study, in_order


def check(study: Study) -> Iterator[Violation]:
    for score, prediction, seen in study.scorings:
        if seen is not False or prediction.repeated:
            continue
        train = prediction.train
        in_training = {use.step.name for use in train.lineage if use.step.kind is Kind.AUGMENTATION}
        for use in in_order(prediction.lineage):
            if use.step.kind is Kind.AUGMENTATION and use.step.name in in_training:
                yield Violation(
                    use.site,
                    f"The held-out rows get the training rows' random {use.step.name}",
                    "Give the held-out rows a data set or generator of their own, with only the "
                    "fixed transforms. Subsets of one data set share its transform.",
                    [
                        TraceStep("step", use.step.site, "the augmentation is set up here"),
                        messages.train_step(train),
                        messages.score_step(score)._replace(guess=prediction.guess),
                    ],
                )


RULE = Rule(
    "LG406",
    what="""
        Scored held-out rows get the training side's random augmentation, as when both sides are
        cut from one data set or generator. Averaging several augmented passes is deliberate.
    """,
    why="""
        The score changes from pass to pass, and describes distorted inputs that the model will
        not meet in use.
    """,
    bad="""
        import torchvision
        from torch.utils.data import DataLoader, random_split
        from torchvision.datasets import ImageFolder
        from torchvision.transforms import Compose, RandomRotation, ToTensor

        photos = ImageFolder("photos", Compose([RandomRotation(20), ToTensor()]))
        train, test = random_split(photos, [0.8, 0.2])
        net = torchvision.models.resnet18()
        for images, labels in DataLoader(train, 32):
            nn.functional.cross_entropy(net(images), labels).backward()
        net.eval()
        for images, labels in DataLoader(test, 32):
            print(nn.functional.cross_entropy(net(images), labels))
    """,
    good="""
        import torchvision
        from torch.utils.data import DataLoader, Subset, random_split
        from torchvision.datasets import ImageFolder
        from torchvision.transforms import Compose, RandomRotation, ToTensor

        photos = ImageFolder("photos", Compose([RandomRotation(20), ToTensor()]))
        train, test = random_split(photos, [0.8, 0.2])
        test = Subset(ImageFolder("photos", ToTensor()), test.indices)
        net = torchvision.models.resnet18()
        for images, labels in DataLoader(train, 32):
            nn.functional.cross_entropy(net(images), labels).backward()
        net.eval()
        for images, labels in DataLoader(test, 32):
            print(nn.functional.cross_entropy(net(images), labels))
    """,
    check=check,
    severity="warning",
)
