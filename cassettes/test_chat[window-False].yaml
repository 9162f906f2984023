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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262550,"id":"chatcmpl-UdpTttXQdZbOrQIv6JZup0WqWzB33yxx","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"Hello"}}],"created":1798262550,"id":"chatcmpl-UdpTttXQdZbOrQIv6JZup0WqWzB33yxx","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" Andrew"}}],"created":1798262550,"id":"chatcmpl-UdpTttXQdZbOrQIv6JZup0WqWzB33yxx","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262550,"id":"chatcmpl-UdpTttXQdZbOrQIv6JZup0WqWzB33yxx","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262550,"id":"chatcmpl-UdpTttXQdZbOrQIv6JZup0WqWzB33yxx","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262550,"id":"chatcmpl-UdpTttXQdZbOrQIv6JZup0WqWzB33yxx","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":4,"prompt_tokens":53,"total_tokens":57,"prompt_tokens_details":{"cached_tokens":52}},"timings":{"cache_n":52,"prompt_n":1,"prompt_ms":157.061,"prompt_per_token_ms":157.061,"prompt_per_second":6.36695296731843,"predicted_n":4,"predicted_ms":399.993,"predicted_per_token_ms":133.331,"predicted_per_second":7.5001312522969155}}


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
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262551,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"The"}}],"created":1798262551,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" answer"}}],"created":1798262552,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" to"}}],"created":1798262552,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" "}}],"created":1798262552,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"1"}}],"created":1798262552,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"+"}}],"created":1798262552,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"1"}}],"created":1798262552,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" is"}}],"created":1798262553,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" "}}],"created":1798262553,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"2"}}],"created":1798262553,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262553,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262553,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262553,"id":"chatcmpl-mtB5rcyLbXMzGbmlsBASvS6BDxTFwCan","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":12,"prompt_tokens":74,"total_tokens":86,"prompt_tokens_details":{"cached_tokens":56}},"timings":{"cache_n":56,"prompt_n":18,"prompt_ms":1066.923,"prompt_per_token_ms":59.2735,"prompt_per_second":16.870945700861263,"predicted_n":12,"predicted_ms":1922.849,"predicted_per_token_ms":174.80445454545455,"predicted_per_second":5.72067801475831}}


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
      2026-03-02.","role":"system"},{"content":"What is 1+1?","role":"user"},{"content":"The
      answer to 1+1 is 2.","role":"assistant"},{"content":"What is my name?","role":"user"}],"stream_options":{"include_usage":true},"temperature":0.0,"max_tokens":200}'
    headers:
      Content-Type:
      - application/json
    method: POST
    uri: http://127.0.0.1:8711/v1/chat/completions
  response:
    body:
      string: 'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}],"created":1798262555,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"I"}}],"created":1798262555,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"''m"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" an"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" AI"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" and"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" don"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"''t"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" have"}}],"created":1798262556,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" the"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" ability"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" to"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" access"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" personal"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" data"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" unless"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" it"}}],"created":1798262557,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" has"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" been"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" shared"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" with"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" me"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" in"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" the"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" course"}}],"created":1798262558,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" of"}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" our"}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" conversation"}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" I"}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"''m"}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" designed"}}],"created":1798262559,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" to"}}],"created":1798262560,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" respect"}}],"created":1798262560,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" user"}}],"created":1798262560,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" privacy"}}],"created":1798262560,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" and"}}],"created":1798262560,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" confidentiality"}}],"created":1798262561,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":"."}}],"created":1798262561,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[{"finish_reason":"stop","index":0,"delta":{}}],"created":1798262561,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk"}


        data: {"choices":[],"created":1798262561,"id":"chatcmpl-xUP6TUZMWzf4o41ktdiSgeFmOveOZ5H2","model":"smollm2-1.7b","system_fingerprint":"b1-f5e6915","object":"chat.completion.chunk","usage":{"completion_tokens":39,"prompt_tokens":81,"total_tokens":120,"prompt_tokens_details":{"cached_tokens":41}},"timings":{"cache_n":41,"prompt_n":40,"prompt_ms":1911.188,"prompt_per_token_ms":47.779700000000005,"prompt_per_second":20.929390515218806,"predicted_n":39,"predicted_ms":5401.883,"predicted_per_token_ms":142.15481578947367,"predicted_per_second":7.034584051524256}}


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
