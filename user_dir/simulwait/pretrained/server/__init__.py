"""A chat model on an OpenAI-compatible server, such as llama.cpp's, vLLM or Ollama."""
