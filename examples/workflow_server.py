"""An image workflow behind Roboflow's HTTP interface, with per-request traces.

INFERPROF_REQUESTS=1 uvicorn --app-dir examples workflow_server:app
"""

import asyncio
import base64
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import timm
import torch
from fastapi import FastAPI, HTTPException
from PIL import Image
from pydantic import BaseModel

import inferprof
from inferprof.asgi import ProfilingMiddleware

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
class_names = timm.data.ImageNetInfo()
pool = ThreadPoolExecutor(4)

app = FastAPI()
app.add_middleware(ProfilingMiddleware)


class WorkflowRequest(BaseModel):
    inputs: dict[str, Any]


@inferprof.profile("decode", category="transform")
def decode(encoded: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")


@inferprof.profile("resize", category="transform")
def resize(image: Image.Image) -> torch.Tensor:
    return transform(image).unsqueeze(0)


@inferprof.profile("classify", category="model")
def classify(batch: torch.Tensor) -> dict[str, Any]:
    with torch.inference_mode():
        confidence, index = model(batch)[0].softmax(0).max(0)
    return {"class": class_names.index_to_description(int(index)), "confidence": float(confidence)}


@inferprof.profile("mean_colour", category="transform")
def mean_colour(image: Image.Image) -> list[int]:
    return [round(channel) for channel in np.asarray(image).mean(axis=(0, 1))]


async def in_pool(step: Callable[[Any], Any], argument: object) -> Any:
    return await asyncio.get_running_loop().run_in_executor(pool, inferprof.carry_context(step), argument)


@app.post("/{workspace}/workflows/{workflow_id}")
async def run_workflow(workspace: str, workflow_id: str, request: WorkflowRequest) -> dict[str, Any]:
    try:
        image = await in_pool(decode, request.inputs["image"]["value"])
    except (KeyError, TypeError, ValueError, OSError) as error:
        raise HTTPException(400, "inputs.image.value must be an image in base64") from error
    batch = await in_pool(resize, image)
    label, colour = await asyncio.gather(in_pool(classify, batch), in_pool(mean_colour, image))
    return {"outputs": [{**label, "colour": colour}]}
