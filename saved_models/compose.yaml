# docker compose -f saved_models/compose.yaml up [batching | gpu]
# Each service has the flags that are written beside the exports that it loads. Run one at a time.
services:
  serving: &serving
    image: tensorflow/serving:2.20.0
    command:
      - --model_config_file=/models/models.config
      - --rest_api_timeout_in_ms=60000
    # TF Serving has no authentication, so only this machine may reach it.
    ports:
      - "127.0.0.1:8500:8500" # gRPC
      - "127.0.0.1:8501:8501" # REST
    volumes:
      - .:/models:ro
  batching:
    <<: *serving
    profiles: [batching]
    command:
      - --model_config_file=/models/models.config
      - --rest_api_timeout_in_ms=60000
      - --enable_batching=true
      - --enable_per_model_batching_parameters=true
  gpu:
    <<: *serving
    profiles: [gpu]
    image: tensorflow/serving:2.20.0-gpu
    environment:
      MODEL_NAME: sage_mean_debian_gpu
    command:
      - --rest_api_timeout_in_ms=60000
      - --xla_gpu_compilation_enabled=true
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
