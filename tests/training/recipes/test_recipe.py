import pytest

from crib_env import ENV_IDS, CribError
from crib_training.recipes.recipe import load_recipe, recipe_names

TEXT = '# Mine\nsteps = 3e6\nopponent = ["greedy", "random"]\n\n[env_args]\ntarget = 61\n'


@pytest.mark.parametrize("env", ENV_IDS)
def test_every_shipped_recipe_loads(env):
    assert "quick" in recipe_names(env)
    for name in recipe_names(env):
        assert load_recipe(name, {"env": env}).env == env


def test_the_recipes_are_given_only_what_they_claim():
    raw, selfplay = load_recipe("raw"), load_recipe("selfplay")
    assert (raw.observation, raw.teacher) == ("raw", "")
    assert "heuristic" not in (*selfplay.opponent, selfplay.teacher)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "mine.toml").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    recipe = load_recipe(tmp_path / "mine.toml", {"seed": 4, "env_args": {"players": 3}})
    assert (recipe.steps, recipe.seed, recipe.opponent) == (3_000_000, 4, ("greedy", "random"))
    assert recipe.env_args == {"target": 61, "players": 3}
    assert recipe.credit == load_recipe().credit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lerning_rate = 0.1", "'lerning_rate'.*did you mean 'learning_rate'"),
        ('steps = "many"', "steps must be an integer"),
        ("steps = 1.5", "steps must be an integer"),
        ("gamma = true", "gamma must be a number"),
        ("gamma = nan", "gamma cannot be nan"),
        ("hidden = []", "hidden cannot be .*at least 1"),
        ("one_deal = 1", "one_deal must be True or False"),
        ('credit = "meen"', "did you mean 'mean'"),
        ("env_args = 3", "env_args must be a table"),
        ("env_args = { targt = 3 }", "did you mean 'target'"),
        ("env = 3", "unknown environment"),
        ("opponent = []", "opponent is empty"),
        ("opponent = 3", "opponent.* must be text"),
        ('teacher = "expert"', "teacher_steps"),
        ('env = "CribbageGrid-v0"\nopponent = "greedy"', "solitaire"),
        ("n_envs = 65536\nn_steps = 65536", "at most"),
        ("", "holds no settings"),
        ("steps = ", "not valid TOML.*line 1"),
        ("#" * 70_000, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text + "\n")
    with pytest.raises(CribError, match=message):
        load_recipe(tmp_path / "bad.toml")


def test_an_unknown_name_lists_the_games_own_recipes():
    with pytest.raises(CribError, match="did you mean 'strong'"):
        load_recipe("strung")
    with pytest.raises(CribError, match=r"the choices are ppo, quick, strong$"):
        load_recipe("selfplay", {"env": "CribbageGrid-v0"})


@pytest.mark.parametrize(
    ("recipe", "argument"),
    [
        ("nash", {"start_scores": [[115, 115]]}),
        ("nash", {"reward": "win"}),
        ("quick", {"reward": "win"}),
        ("quick", {"episode": "game"}),
        ("strong", {"start_scores": [[115, 115]]}),
    ],
    ids=str,
)
def test_an_argument_that_the_learner_would_drop_is_refused(recipe, argument):
    with pytest.raises(CribError, match=f"would ignore the argument {next(iter(argument))}"):
        load_recipe(recipe, {"env_args": argument})


@pytest.mark.parametrize("setting", [{"gamma": 0.9}, {"credit": "mean"}], ids=str)
def test_a_setting_of_ppo_in_the_grid_names_the_recipe_that_takes_it(setting):
    with pytest.raises(CribError, match="or use the recipe ppo"):
        load_recipe("quick", {"env": "CribbageGrid-v0"} | setting)
    assert load_recipe("ppo", {"env": "CribbageGrid-v0"} | setting).learner == "ppo"
