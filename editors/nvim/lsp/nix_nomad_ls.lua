---@brief
---
--- Language server for Nomad jobs written in Nix with [nix-nomad](https://github.com/tristanpemble/nix-nomad).
---
--- It runs beside `nil_ls` or `nixd`. Those report syntax errors too, so with one of them, set:
---
--- ```lua
--- vim.lsp.config('nix_nomad_ls', {
---   settings = { ['nix-nomad-ls'] = { syntaxErrors = false } },
--- })
--- ```

---@type vim.lsp.Config
return {
  cmd = { 'nix-nomad-ls' },
  filetypes = { 'nix' },
  root_markers = { 'nix-nomad-ls.toml', 'flake.nix', '.git' },
}
