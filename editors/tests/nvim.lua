-- Tests the shipped config in Neovim. Start it through ./run.

local PATIENCE_MS = 120000
local passed, failed = 0, 0

local function test(name, body)
  local ok, problem = pcall(body)
  passed, failed = passed + (ok and 1 or 0), failed + (ok and 0 or 1)
  io.write(ok and ('ok %s\n'):format(name) or ('FAILED %s\n%s\n'):format(name, problem))
end

local function wait_for(what, condition)
  assert(vim.wait(PATIENCE_MS, condition), 'timed out waiting for ' .. what)
end

local function assert_has(text, part)
  assert(text:find(part, 1, true), ('%q is not in %q'):format(part, text))
end

local function line(number)
  return vim.fn.getline(number)
end

local function client()
  return assert(vim.lsp.get_clients({ name = 'nix_nomad_ls', bufnr = 0 })[1], 'the server is not attached')
end

vim.lsp.enable('nix_nomad_ls')
vim.cmd.edit('web.nix')

test('a diagnostic marks the misspelt option', function()
  wait_for('a diagnostic', function()
    return #vim.diagnostic.get(0) > 0
  end)
  local found = vim.diagnostic.get(0)[1]
  assert_has(found.message, 'killTimeout')
  assert(found.lnum == 6 and found.col == 6 and found.source == 'nix-nomad-ls', vim.inspect(found))
end)

test('hover documents an option', function()
  vim.api.nvim_win_set_cursor(0, { 5, 8 })
  vim.lsp.buf.hover()
  wait_for('the hover window', function()
    return vim.b.lsp_floating_preview ~= nil
  end)
  local window = vim.b.lsp_floating_preview
  local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false)
  vim.api.nvim_win_close(window, true)
  assert_has(table.concat(lines, '\n'):lower(), 'task driver')
end)

test('a quick fix renames the option', function()
  vim.api.nvim_win_set_cursor(0, { 7, 8 })
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return action.title:find('killTimeout') ~= nil
    end,
  })
  wait_for('the edit, and the diagnostic to go', function()
    return line(7) == '      killTimeout = 5000000000;' and #vim.diagnostic.get(0) == 0
  end)
end)

test('completion offers an option', function()
  vim.fn.setline(8, '      shutd')
  local params = { textDocument = vim.lsp.util.make_text_document_params(), position = { line = 7, character = 11 } }
  local response = assert(client():request_sync('textDocument/completion', params, PATIENCE_MS, 0))
  local item = vim.iter(response.result.items):find(function(item)
    return item.label == 'shutdownDelay'
  end)
  assert_has(assert(item, 'shutdownDelay is not offered').textEdit.newText, 'shutdownDelay = ')
end)

for _, running in ipairs(vim.lsp.get_clients()) do
  running:stop(true)
end
io.write(('%d passed, %d failed\n'):format(passed, failed))
os.exit(failed == 0 and 0 or 1)
