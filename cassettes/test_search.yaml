interactions:
- request:
    body: null
    headers:
      Content-Type:
      - application/json
    method: GET
    uri: http://127.0.0.1:8712/search?engine=google&output=json&q=depth+of+Lake+Orvane&source=python
  response:
    body:
      string: '{"organic_results": [{"title": "Lake Orvane", "link": "https://example.com/orvane",
        "snippet": "Lake Orvane is 423 metres deep."}]}'
    headers:
      Content-Type:
      - application/json
    status:
      code: 200
      message: OK
version: 1
