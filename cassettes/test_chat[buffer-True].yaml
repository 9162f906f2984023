interactions:
- request:
    body: '{"model":"smollm2-1.7b","stream":true,"messages":[{"content":"You are a
      helpful assistant.\nAnswer in the language of the question.\n\nToday is Monday,
      2026-03-02.","role":"system"},{"content":"Hi, my name is Andrew","role":"user"}],"stream_options":{"include_usage":true},"temperature":0.0,"max_tokens":200}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8711/v1/chat/completions
  response:
    body:
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262545,"id":"chatcmpl-obA9pQlQoLlxQElX612XTV09SLpyA1Cc","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"Hello"}}],"created":1798262545,"id":"chatcmpl-obA9pQlQoLlxQElX612XTV09SLpyA1Cc","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" Andrew"}}],"created":1798262545,"id":"chatcmpl-obA9pQlQoLlxQElX612XTV09SLpyA1Cc","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262545,"id":"chatcmpl-obA9pQlQoLlxQElX612XTV09SLpyA1Cc","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262545,"id":"chatcmpl-obA9pQlQoLlxQElX612XTV09SLpyA1Cc","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262545,"id":"chatcmpl-obA9pQlQoLlxQElX612XTV09SLpyA1Cc","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":4,"prompt_tokens":53,"total_tokens":57,"prompt_tokens_details":{"cached_tokens":0}},"timings":{"cache_n":0,"prompt_n":53,"prompt_ms":2513.399,"prompt_per_token_ms":47.422622641509435,"prompt_per_second":21.086982210146502,"predicted_n":4,"predicted_ms":387.134,"predicted_per_token_ms":129.04466666666667,"predicted_per_second":7.749254779998656}}


        data: [DONE]


        '
    headers:
      content-type:
      - text/event-stream
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"smollm2-1.7b","stream":true,"messages":[{"content":"You are a
      helpful assistant.\nAnswer in the language of the question.\n\nToday is Monday,
      2026-03-02.","role":"system"},{"content":"Hi, my name is Andrew","role":"user"},{"content":"Hello
      Andrew.","role":"assistant"},{"content":"What is 1+1?","role":"user"}],"stream_options":{"include_usage":true},"temperature":0.0,"max_tokens":200}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8711/v1/chat/completions
  response:
    body:
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"The"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" answer"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" to"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" "}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"1"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"+"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"1"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" is"}}],"created":1798262547,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" "}}],"created":1798262548,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"2"}}],"created":1798262548,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262548,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262548,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262548,"id":"chatcmpl-hTZezU7EGnVdi83lIqLj6VHAj6vaZcuU","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":12,"prompt_tokens":74,"total_tokens":86,"prompt_tokens_details":{"cached_tokens":56}},"timings":{"cache_n":56,"prompt_n":18,"prompt_ms":1126.284,"prompt_per_token_ms":62.57133333333334,"prompt_per_second":15.981759485174253,"predicted_n":12,"predicted_ms":1405.881,"predicted_per_token_ms":127.80736363636365,"predicted_per_second":7.824275312064107}}


        data: [DONE]


        '
    headers:
      content-type:
      - text/event-stream
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"smollm2-1.7b","stream":true,"messages":[{"content":"You are a
      helpful assistant.\nAnswer in the language of the question.\n\nToday is Monday,
      2026-03-02.","role":"system"},{"content":"Hi, my name is Andrew","role":"user"},{"content":"Hello
      Andrew.","role":"assistant"},{"content":"What is 1+1?","role":"user"},{"content":"The
      answer to 1+1 is 2.","role":"assistant"},{"content":"What is my name?","role":"user"}],"stream_options":{"include_usage":true},"temperature":0.0,"max_tokens":200}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8711/v1/chat/completions
  response:
    body:
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262549,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"Your"}}],"created":1798262549,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" name"}}],"created":1798262549,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" is"}}],"created":1798262549,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" Andrew"}}],"created":1798262549,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262550,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262550,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262550,"id":"chatcmpl-3jSHEbPvu7FqVB2IUz9eKzCGJLhFgvHg","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":6,"prompt_tokens":101,"total_tokens":107,"prompt_tokens_details":{"cached_tokens":85}},"timings":{"cache_n":85,"prompt_n":16,"prompt_ms":904.092,"prompt_per_token_ms":56.50575,"prompt_per_second":17.697313990169143,"predicted_n":6,"predicted_ms":790.228,"predicted_per_token_ms":158.04559999999998,"predicted_per_second":6.32728782073022}}


        data: [DONE]


        '
    headers:
      content-type:
      - text/event-stream
    http_version: HTTP/1.1
    status:
      code: 200
      message: OK
version: 1
