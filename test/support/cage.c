// A loader audit library that makes Node refuse external ArrayBuffers to addons, as Electron does.
// LD_PRELOAD would not do: Node exports the napi_* symbols itself, and those win the lookup.
#define _GNU_SOURCE
#include <link.h>
#include <stddef.h>
#include <stdint.h>

// napi_extended_error_info, and the status napi_no_external_buffers_allowed.
struct napi_error {
  const char *message;
  void *engine_reserved;
  uint32_t engine_code;
  int status;
};
#define NOT_ALLOWED 22

typedef int (*error_getter)(void *env, const struct napi_error **error);

static const struct napi_error not_allowed = {
    .message = "External buffers are not allowed",
    .status = NOT_ALLOWED,
};
static const struct napi_error *pending_error;
static error_getter node_error_getter;

static int create_external(void) {
  pending_error = &not_allowed;
  return NOT_ALLOWED;
}

static int get_error(void *env, const struct napi_error **error) {
  if (pending_error == NULL) return node_error_getter(env, error);
  *error = pending_error;
  pending_error = NULL;
  return 0;
}

// There is no libc here, because a second copy of it would need thread-local storage of its own.
static int starts_with(const char *text, const char *prefix) {
  for (size_t i = 0; prefix[i] != '\0'; i++) {
    if (text[i] != prefix[i]) return 0;
  }
  return 1;
}

static int is_addon(const struct link_map *object) {
  for (const char *rest = object->l_name; *rest != '\0'; rest++) {
    if (starts_with(rest, ".node") && rest[5] == '\0') return 1;
  }
  return 0;
}

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map *object, Lmid_t namespace, uintptr_t *cookie) {
  return is_addon(object) ? LA_FLG_BINDFROM : LA_FLG_BINDTO;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *definer,
                       unsigned *flags, const char *name) {
  // A cookie starts out as the address of its object's link map.
  if (!is_addon((const struct link_map *)*user)) return symbol->st_value;
  if (starts_with(name, "napi_create_external_")) return (uintptr_t)create_external;
  if (starts_with(name, "napi_get_last_error_info")) {
    node_error_getter = (error_getter)symbol->st_value;
    return (uintptr_t)get_error;
  }
  return symbol->st_value;
}
