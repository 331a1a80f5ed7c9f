"""Generates text with distilgpt2. It knows nothing of inferprof."""

from transformers import AutoTokenizer, GPT2LMHeadModel

tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
inputs = tokenizer("The GPU was idle because", return_tensors="pt")
for _ in range(2):
    output = model.generate(**inputs, max_new_tokens=30, do_sample=False, pad_token_id=0)
print(tokenizer.decode(output[0]))
