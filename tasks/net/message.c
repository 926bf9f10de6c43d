#include "tasks/net/message.h"

void http_response_release(HttpResponse *response)
{
    buffer_release(&response->body);
    json_decref(response->json);
    json_decref(response->headers);
    *response = (HttpResponse){0};
}

const char *http_header(const HttpResponse *response, const char *name)
{
    return json_string_value(json_object_get(response->headers, name));
}

bool http_succeeded(const HttpResponse *response)
{
    return response->status >= HTTP_OK && response->status < HTTP_MULTIPLE_CHOICES;
}

bool http_is_transient(const HttpResponse *response)
{
    return response->status == HTTP_REQUEST_TIMEOUT || response->status == HTTP_TOO_MANY_REQUESTS ||
           (response->status >= HTTP_INTERNAL_ERROR && response->status != HTTP_NOT_IMPLEMENTED);
}
