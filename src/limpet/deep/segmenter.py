"""SAM 2.1 (Ravi et al., 2024), as Transformers implements it, with a memory that does not grow."""

import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor

from limpet.core.models import model_file
from limpet.deep.devices import quick_type

REPOSITORY = "facebook/sam2.1-hiera-tiny"
CLICK, TOP_LEFT, BOTTOM_RIGHT = 1, 2, 3
"""The kinds of point in a prompt."""


@functools.cache
def network(side: int, device: torch.device) -> Any:
    """For square pictures of `side` pixels, a multiple of 32. It was trained at 1024."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.Sam2VideoConfig.from_json_file(model_file(REPOSITORY, "config.json", apart=True))
    config.image_size = config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    folder = model_file(REPOSITORY, "model.safetensors", apart=True).parent
    model = transformers.Sam2VideoModel.from_pretrained(folder, config=config, use_safetensors=True)
    return model.to(device, quick_type(device)).eval().requires_grad_(False)


class Segment(NamedTuple):
    logits: Tensor
    """(side / 4, side / 4): above 0 on the object."""
    presence: float
    """The probability that the object is in the picture."""


class Segmenter:
    """One object through a video. Pictures are (1, 3, side, side), normalised as for ImageNet."""

    def __init__(self, side: int, device: torch.device) -> None:
        from transformers import Sam2VideoInferenceSession

        self._network, self._count = network(side, device), 0
        self._session = Sam2VideoInferenceSession(
            inference_device=device,
            inference_state_device=device,
            video_storage_device=device,
            dtype=quick_type(device),
        )
        self._session.obj_id_to_idx(0)

    def prompt(self, picture: Tensor, points: list[tuple[float, float]], kinds: list[int]) -> Segment:
        """Say which object is meant, on the first picture."""
        places = torch.tensor([[points]], dtype=torch.float32)
        self._session.add_point_inputs(0, 0, {"point_coords": places, "point_labels": torch.tensor([[kinds]])})
        self._session.obj_with_new_inputs = [0]
        return self.follow(picture)

    def follow(self, picture: Tensor) -> Segment:
        session, number = self._session, self._count
        with torch.no_grad():
            found = self._network(session, frame_idx=number, frame=picture)
        self._count += 1
        # The network reads only the prompted frame and the last few; the session would keep them all.
        del session.processed_frames[number]
        session.frames_tracked_per_obj[0].clear()
        outputs = session.output_dict_per_obj[0]["non_cond_frame_outputs"]
        outputs.pop(number - self._network.config.max_object_pointers_in_encoder, None)
        outputs.get(number, {}).pop("high_res_masks", None)
        return Segment(found.pred_masks[0, 0].float(), float(found.object_score_logits.float().sigmoid()))


@torch.no_grad()
def things_at(picture: Tensor, clicks: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each click, (clicks, 2), the logits of three things that it may mean, and the IoU expected of each."""
    model = network(picture.shape[-1], device)
    *fine, coarse = model.get_image_embeddings(picture.to(device, model.dtype))
    labels = torch.full((1, len(clicks), 1), CLICK, device=device)
    sparse, dense = model.get_prompt_embeddings(clicks[None, :, None].to(device), labels)
    logits, scores, *_ = model.mask_decoder(
        coarse, model.get_image_wide_positional_embeddings(), sparse, dense, True, fine
    )
    return logits.flatten(0, 2).float().cpu(), scores.flatten().float().cpu()
