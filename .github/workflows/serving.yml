name: TF Serving

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  official-image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      TFGNN_ZOO_DATA: ${{ github.workspace }}/.data
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv sync --locked

      - name: Serve saved_models/ with its Compose file, and send each README's requests
        working-directory: saved_models
        run: |
          for service in serving batching; do
            docker compose up --detach "$service"
            for model in sage_mean_debian sage_mean_link_debian; do
              curl --fail --retry 30 --retry-delay 2 --retry-all-errors "http://localhost:8501/v1/models/$model"
              (cd "$model/1" && sed -n 's/^    curl /curl --fail-with-body /p' README.md | sh -e)
            done
            docker compose down "$service"
          done

      - name: Serve the gpu export on a CPU with the manual's command
        working-directory: saved_models
        run: |
          model=sage_mean_debian_gpu
          xargs docker run --detach --rm --name xla -p 127.0.0.1:8501:8501 -v "$PWD:/models:ro" \
            -e MODEL_NAME="$model" "$(docker compose config --images)" < "$model/1/server_flags.txt"
          curl --fail --retry 60 --retry-delay 2 --retry-all-errors "http://localhost:8501/v1/models/$model"
          (cd "$model/1" && sed -n 's/^    curl /curl --fail-with-body /p' README.md | sh -e)
          docker stop xla

      - name: Put the image's server on PATH
        run: |
          image=$(docker compose -f saved_models/compose.yaml config --images)
          mkdir "$RUNNER_TEMP/bin"
          cat > "$RUNNER_TEMP/bin/tensorflow_model_server" <<EOF
          #!/bin/sh
          exec docker run --rm --init --network host -v /tmp:/tmp:ro -v "$PWD:$PWD:ro" \
            --entrypoint tensorflow_model_server $image "\$@"
          EOF
          chmod +x "$RUNNER_TEMP/bin/tensorflow_model_server"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

      - name: Download the presets' datasets
        run: |
          uv run python -c "
          import tfgnn_zoo as zoo
          for name in zoo.presets.names():
              zoo.datasets.load(zoo.presets.recipe(name).dataset)"

      - run: uv run pytest tests/serving tests/client
