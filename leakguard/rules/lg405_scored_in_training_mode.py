from collections.abc import Iterator

from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for score, prediction, seen in study.scorings:
        if prediction.training_mode and seen is False and not prediction.repeated:
            train = prediction.train
            yield Violation(
                prediction.site,
                f"{train.name} predicts held-out rows with its {prediction.training_mode} "
                "in training mode",
                "Call `eval()` on the model before it predicts, and `train()` before it learns "
                "again. `torch.no_grad()` does not change the mode.",
                [
                    messages.train_step(train),
                    messages.prediction_step(prediction),
                    messages.score_step(score),
                ],
            )


RULE = Rule(
    "LG405",
    what="""
        A PyTorch module that holds dropout or batch normalisation is in training mode on every
        path when it predicts held-out rows. Averaging several such passes is deliberate.
    """,
    why="""
        Dropout makes the score random, and lower than the model's. Batch normalisation reads the
        other held-out rows of the batch, and keeps their statistics in the model.
    """,
    bad="""
        X_train, X_test, y_train, y_test = map(torch.Tensor, train_test_split(X, y))
        net = nn.Sequential(nn.Dropout(0.3), nn.Linear(20, 1), nn.Flatten(0))
        optimizer = torch.optim.Adam(net.parameters())
        nn.functional.mse_loss(net(X_train), y_train).backward()
        optimizer.step()
        print(nn.functional.mse_loss(net(X_test), y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = map(torch.Tensor, train_test_split(X, y))
        net = nn.Sequential(nn.Dropout(0.3), nn.Linear(20, 1), nn.Flatten(0))
        optimizer = torch.optim.Adam(net.parameters())
        nn.functional.mse_loss(net(X_train), y_train).backward()
        optimizer.step()
        net.eval()
        print(nn.functional.mse_loss(net(X_test), y_test))
    """,
    check=check,
    severity="warning",
)
