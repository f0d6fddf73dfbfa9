"""The Gymnasium ids."""

import gymnasium as gym

ENVIRONMENTS = {
    "KArmedBandit-v0": "k_armed:KArmedBandit",
    "AdBandit-v0": "k_armed:AdBandit",
    "SmoothKArmedBandit-v0": "smooth:SmoothKArmedBandit",
    "ContextualBandit-v0": "contextual:ContextualBandit",
    "LinearBandit-v0": "linear:LinearBandit",
    "DuelingBandit-v0": "dueling:DuelingBandit",
    "ContinuousBandit-v0": "continuous:ContinuousBandit",
    "MultiFidelityBandit-v0": "multi_fidelity:MultiFidelityBandit",
    "SupernovaBandit-v0": "supernova:SupernovaBandit",
    "MultiWorkerBandit-v0": "multi_worker:MultiWorkerBandit",
    "MultiFidelityWorkerBandit-v0": "multi_worker:MultiFidelityWorkerBandit",
    "AdversarialGameBandit-v0": "adversarial:AdversarialGameBandit",
    "RoutingGameBandit-v0": "routing:RoutingGameBandit",
}
VECTOR_ENVIRONMENTS = {
    "KArmedBandit-v0": "k_armed_vector:k_armed",
    "AdBandit-v0": "k_armed_vector:ads",
    "SmoothKArmedBandit-v0": "k_armed_vector:smooth",
    "ContextualBandit-v0": "k_armed_vector:contextual",
    "LinearBandit-v0": "k_armed_vector:linear",
    "DuelingBandit-v0": "k_armed_vector:dueling",
}


def register_environments() -> None:
    for env_id, location in ENVIRONMENTS.items():
        vector = VECTOR_ENVIRONMENTS.get(env_id)
        # The envs check call order and actions themselves, so Gymnasium's wrappers only cost time.
        gym.register(
            env_id,
            entry_point=f"banditarium.envs.{location}",
            vector_entry_point=vector and f"banditarium.envs.{vector}",
            order_enforce=False,
            disable_env_checker=True,
        )
